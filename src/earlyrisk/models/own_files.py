"""Settings that name a user's file. A saved detector keeps what was learned, and no path."""

from earlyrisk.errors import InputError

#: Stands for the path in a trained model.
OWN_FILE = "<the user's own>"


def check_path_known(setting: str, path: str) -> None:
    if path == OWN_FILE:
        raise InputError(
            f"A trained detector does not keep the path of its {setting}. To train again, name "
            f"it in the setting {setting}."
        )
