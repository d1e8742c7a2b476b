"""What the audit finds in each cohort."""

from common import COMPOSED, REAL, parser
from printing import print_header, print_row

import earlyrisk as er
from earlyrisk.evaluation.audit.audit import audit


def main() -> None:
    data = parser(__doc__).parse_args().data
    print_header("Cohort", "Findings")
    for name in [*REAL, *COMPOSED]:
        kinds = [finding.kind for finding in audit(er.read(data / name))]
        print_row([name, ", ".join(kinds) or "none"])


if __name__ == "__main__":
    main()
