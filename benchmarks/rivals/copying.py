"""Copy the default encoder out of the hub's cache."""

import shutil

from hub import encoder_folder

shutil.copytree(encoder_folder(), "out/models")
