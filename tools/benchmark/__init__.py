"""medcls against its peers on the same data; see docs/performance.md."""
