"""The hierarchical sequential labelling network of Jin and Szolovits (2018), a baseline."""
