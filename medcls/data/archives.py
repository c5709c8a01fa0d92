"""Taking one named file out of a downloaded zip or 7z archive."""

import shutil
import zlib
from collections.abc import Mapping
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from medcls.data.streams import MAX_UNPACKED
from medcls.errors import MedclsError
from medcls.files import atomic


def unpack(archive: Path, member: str, remedy: str) -> None:
    """Write one member beside `archive`, under our name for it: the archive's paths choose nothing."""
    from py7zr import SevenZipFile
    from py7zr.exceptions import ArchiveError

    def inside(sizes: Mapping[str, int]) -> str:
        if sum(sizes.values()) > MAX_UNPACKED:
            raise MedclsError(f"{archive} unpacks to over the limit of {MAX_UNPACKED >> 30} GiB.\n{remedy}")
        for path in map(PurePosixPath, sizes):
            if path.name == member and ".." not in path.parts and not path.is_absolute():
                return str(path)
        raise MedclsError(f"{archive} does not hold {member}.\n{remedy}")

    try:
        with atomic(archive.with_name(member)) as scratch:
            if archive.suffix == ".zip":
                with ZipFile(archive) as zipped:
                    path = inside({item.filename: item.file_size for item in zipped.infolist()})
                    with zipped.open(path) as source, scratch.open("wb") as target:
                        shutil.copyfileobj(source, target)
            else:
                with SevenZipFile(archive) as packed, TemporaryDirectory(dir=archive.parent) as unpacked:
                    path = inside({item.filename: item.uncompressed for item in packed.list()})
                    packed.extract(unpacked, [path])
                    Path(unpacked, path).replace(scratch)
    except (ArchiveError, BadZipFile, EOFError, LZMAError, zlib.error):
        raise MedclsError(f"{archive} is damaged. Delete it, and it will be downloaded again.") from None
