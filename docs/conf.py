"""The manual as a site: sphinx-build -W docs site"""

from gazeprep import __version__

project = "gazeprep"
release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
smartquotes = False  # Curly quotes would break what is copied into a study file.
default_role = "literal"
napoleon_use_ivar = True
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
autodoc_member_order = "bysource"
html_theme = "furo"
html_title = "gazeprep"
html_show_copyright = False
html_copy_source = False
