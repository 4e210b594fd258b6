"""Which sources a site transforms, and how."""

from psybuild.sites.entries import Entries
from psybuild.sites.file_list import FileList, read_file_list
from psybuild.sites.scripts import Choice, Scripts
from psybuild.sites.site import Site
from psybuild.toolchain.flags import ALGORITHM_SUFFIX


class Selection:
    def __init__(self, site: Site, file_list: str | None) -> None:
        """`file_list`, if given, is used instead of the site's own file list."""
        settings = site.settings
        self.file_list = file_list or settings.file_list
        listed = read_file_list(self.file_list) if self.file_list else FileList((), (), ())
        self.opt_in = self.file_list is not None or settings.include is not None
        self.include = Entries((*(settings.include or ()), *listed.include))
        self.exclude = Entries((*(settings.exclude or ()), *listed.exclude))
        self.no_script = Entries((*(settings.no_script or ()), *listed.no_script))
        self.scripts = Scripts(site)

    def decide(self, name: str, path: str) -> tuple[str | None, Choice]:
        """Return the source's mode (None if it is not transformed) and the choice of script, with the reason."""
        if name.lower().endswith(ALGORITHM_SUFFIX):
            return "psykal", self.scripts.choose("psykal", name)
        if self.no_script.matching(name, path):
            return "transmute", Choice(None, None, "it is on the no-script list")
        if self.exclude.matching(name, path):
            return None, Choice(None, None, "it is on the exclude list")
        if self.opt_in and not self.include.matching(name, path):
            return None, Choice(None, None, "it is not on the site's list of files")
        choice = self.scripts.choose("transmute", name)
        return "transmute" if choice.path or self.opt_in else None, choice
