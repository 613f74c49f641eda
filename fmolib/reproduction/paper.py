"""The numbers printed by Zita and Šroubek. None of them was measured here."""

import pandas as pd

METHODS = ("paper: original", "paper: I", "paper: II")
LAST_ROW = "Average per frame"
MEASURES = ("Pr.", "Rec.", "F1")

_TABLE1 = {
    "volleyball": (50, 100, 45.5, 62.5, 0, 0, 0, 33.3, 42.9, 37.5),
    "volleyball passing": (66, 21.8, 10.4, 14.1, 20, 16.2, 17.9, 85, 98.1, 91.1),
    "darts": (75, 100, 26.5, 41.7, 37, 62.5, 46.5, 33.3, 100, 50),
    "darts window": (50, 25, 50, 33.3, 33.3, 33.3, 33.3, 33.3, 33.3, 33.3),
    "softball": (96, 66.7, 15.4, 25, 83.3, 83.3, 83.3, 54.5, 66.7, 60),
    "archery": (119, 0, 0, 0, 25, 20, 22.2, 18.8, 100, 31.6),
    "tennis serve side": (68, 100, 58.8, 74.1, 66.7, 76.9, 71.4, 35.3, 85.7, 50),
    "tennis serve back": (156, 28.6, 5.9, 9.8, 35.3, 69.2, 46.8, 26.4, 70, 38.4),
    "tennis court": (128, 0, 0, 0, 33.3, 40.8, 36.7, 25.5, 58, 35.5),
    "hockey": (350, 100, 16.1, 27.7, 24.1, 86.7, 37.7, 20, 91.7, 32.8),
    "squash": (250, 0, 0, 0, 26, 84.4, 39.7, 21.6, 75.9, 33.6),
    "frisbee": (100, 100, 100, 100, 0, 0, 0, 94.7, 94.7, 94.7),
    "blue ball": (53, 100, 52.4, 68.8, 40, 26.7, 32, 58.3, 43.8, 50),
    "ping pong tampere": (120, 100, 88.7, 94, 58.6, 66.7, 62.4, 0, 0, 0),
    "ping pong side": (445, 12.1, 7.3, 9.1, 45.4, 79.1, 57.7, 0, 0, 0),
    "ping pong top": (350, 92.6, 87.8, 90.1, 56, 98.9, 71.5, 0, 0, 0),
}
_COLUMNS = ["n", *(f"{method} {measure}" for method in METHODS for measure in MEASURES)]

TABLE1 = pd.DataFrame.from_dict(_TABLE1, orient="index", columns=_COLUMNS)
TABLE1_LAST_ROW = pd.Series((2476, 53.7, 31, 35.5, 38.3, 68.5, 47.2, 21.7, 49.7, 27.8), _COLUMNS)

TABLE2_HARDWARE = "NVidia Tesla X GPU"
TABLE2_FPS = {(1536, 864): 2.0, (1024, 576): 4.7, (768, 430): 8.6, (576, 324): 11.8, (384, 216): 23.1}


def printed_table1() -> pd.DataFrame:
    """Table I with its last row."""
    return pd.concat([TABLE1, TABLE1_LAST_ROW.to_frame(LAST_ROW).T])
