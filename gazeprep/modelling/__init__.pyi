from .checks import CHECKS as CHECKS
from .checks import check_fit as check_fit
from .fitting import fit_input as fit_input
from .fitting import fit_study as fit_study
from .interpreting import which_to_report as which_to_report
