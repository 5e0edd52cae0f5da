"""Shows or saves the picture that an example draws."""

import sys

import matplotlib.pyplot as plt
from matplotlib.figure import Figure


def show(figure: Figure) -> None:
    """Save the picture to the path on the command line, or show it if there is none."""
    if len(sys.argv) > 1:
        figure.savefig(sys.argv[1])
    else:
        plt.show()
