from earlyrisk.readers.bundle import Bundle
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.options import ReadOptions


def read(bundle: Bundle, options: ReadOptions) -> Contents | None:
    return None
