"""Output folders: writing them safely, and opening them again."""

from typing import TYPE_CHECKING

from gazeprep.lazy import lazy_exports

if TYPE_CHECKING:
    from gazeprep.output.folder import load, save, save_fit
    from gazeprep.output.replacing import check_writable, own_files, updating
    from gazeprep.output.tables import write_csv, write_table

__all__ = ["check_writable", "load", "own_files", "save", "save_fit", "updating", "write_csv", "write_table"]
__getattr__ = lazy_exports(
    __name__,
    {
        **dict.fromkeys(("load", "save", "save_fit"), "folder"),
        **dict.fromkeys(("check_writable", "own_files", "updating"), "replacing"),
        **dict.fromkeys(("write_csv", "write_table"), "tables"),
    },
)
