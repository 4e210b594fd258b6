"""The drizzle model, called from Python."""

import ctypes
import sys
from importlib import resources
from pathlib import Path

_LIBRARY = "libmodel.dylib" if sys.platform == "darwin" else "libmodel.so"


class Forecast(ctypes.Structure):
    """`forecast_type` of model_mod."""

    _fields_ = (
        ("rainfall", ctypes.c_double),
        ("water_error", ctypes.c_double),
        ("checksum", ctypes.c_double),
        ("threads", ctypes.c_int),
    )


def run(steps: int = 72) -> Forecast:
    # In an editable install the library is not beside this file.
    places = [resources.files(__name__) / _LIBRARY, *(Path(directory, _LIBRARY) for directory in __path__)]
    library = next((place for place in places if place.is_file()), places[0])
    forecast = Forecast()
    ctypes.CDLL(str(library)).drizzle_run(ctypes.c_int(steps), ctypes.byref(forecast))
    return forecast
