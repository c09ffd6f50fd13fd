"""Units of length and their spellings."""

_UNITS = {
    ("m", "metre", "metres", "meter", "meters"): 1.0,
    ("km", "kilometre", "kilometres", "kilometer", "kilometers"): 1000.0,
    ("cm", "centimetre", "centimetres", "centimeter", "centimeters"): 0.01,
    ("ft", "foot", "feet"): 0.3048,
    ("us-ft",): 1200 / 3937,
    ("yd", "yard", "yards"): 0.9144,
    ("mi", "mile", "miles"): 1609.344,
    ("nmi",): 1852.0,
}
METRES_PER = {name: metres for names, metres in _UNITS.items() for name in names}


def unit_symbol(metres_per_unit: float | None) -> str:
    for names, metres in _UNITS.items():
        if metres_per_unit and abs(metres_per_unit / metres - 1) < 1e-9:
            return names[0]
    return "units"


def format_length(value: float, metres_per_unit: float | None) -> str:
    """Four significant digits, in metres or kilometres where the unit is known."""
    unit = "units"
    if metres_per_unit is not None:
        value *= metres_per_unit
        value, unit = (value / 1000, "km") if value >= 1000 else (value, "m")
    return f"{float(f'{value:.4g}'):,.10g} {unit}"
