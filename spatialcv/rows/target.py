"""What is to be predicted, and what kind of thing it is. Nothing else decides that."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg, in_python, listing, refuse_rows
from spatialcv.rows.numbers import looks_numeric, refuse_missing_codes, refuse_non_detects

Kind: TypeAlias = Literal["classes", "counts", "continuous"]

# Whole numbers are codes for classes if there are few and none is rare. Counts thin out.
_MOST_CODES = 10
_RAREST_CODE = 0.05  # of the rows


@dataclass(frozen=True, eq=False)
class Target:
    """The values of y, with one column or several."""

    values: Array
    name: str | None = None
    #: The levels of an ordered category, lowest first.
    order: tuple[Any, ...] | None = None
    #: Whether these are classes, if a category's type or an estimator has said so.
    declared_classes: bool | None = None
    #: The column of X that an unnamed y equals, and is taken to have come from.
    twin: Any = None

    @classmethod
    def read(cls, given: Any) -> "Target":
        if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
            given = given.iloc[:, 0]
        values = np.array(given)
        if values.size == len(values):
            values = values.ravel()
            values = (
                pd.Series(values).infer_objects().to_numpy() if values.dtype == object else values
            )
        if values.dtype == object and pd.api.types.infer_dtype(values.ravel()) == "decimal":
            values = values.astype(float)
        name, kind = getattr(given, "name", None), getattr(given, "dtype", None)
        name = name if isinstance(name, str) else None
        if isinstance(kind, pd.CategoricalDtype):
            return cls(values, name, tuple(kind.categories) if kind.ordered else None, True)
        if values.dtype.kind in "OU":
            refuse_non_detects(arg("y"), pd.Series(values.ravel()))
        return cls(values, name)

    def take(self, rows: Array) -> "Target":
        return replace(self, values=self.values[rows])

    @property
    def is_single(self) -> bool:
        return self.values.ndim == 1

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind in "biuf"

    @cached_property
    def is_whole(self) -> bool:
        if self.values.dtype.kind != "f":
            return self.is_numeric
        return bool(((self.values == np.floor(self.values)) | np.isnan(self.values)).all())

    @cached_property
    def _coded(self) -> tuple[Array, Array]:
        codes, distinct = pd.factorize(self.values.ravel(), sort=True)
        return codes, np.asarray(distinct, dtype=self.values.dtype)

    @property
    def classes(self) -> Array:
        """The distinct values, in order."""
        return self._coded[1]

    @property
    def codes(self) -> Array:
        """Each value's position in ``classes``, or -1 if it is missing."""
        return self._coded[0]

    @cached_property
    def kind(self) -> Kind:
        """It follows from the values, and not from whether integers or floats hold them."""
        if self.declared_classes or not self.is_numeric:
            return "classes"
        if (
            self.declared_classes is None
            and len(pd.unique(self.values.ravel()[:1000])) <= _MOST_CODES
        ):
            sizes = np.bincount(self.codes + 1)[1:]
            all_common = sizes.min(initial=len(self.codes)) >= _RAREST_CODE * len(self.codes)
            if len(sizes) <= 2 or (self.is_whole and len(sizes) <= _MOST_CODES and all_common):
                return "classes"
        return "counts" if self.is_whole and not (self.values < 0).any() else "continuous"

    def for_model(self, classifier: bool) -> "Target":
        """The target as an estimator takes it, or an error if it cannot."""
        y = arg("y")
        if not self.is_single:
            raise ValueError(
                f"{y} has the shape {self.values.shape}. Evaluate one target at a time."
            )
        self.refuse_gaps("Drop those rows.")
        if self.values.dtype.kind in "if" and not (classifier and self.values.min() >= 0):
            refuse_missing_codes(y, self.values)
        if classifier:
            if len(self.classes) < 2:
                raise ValueError(f"{y} has the one class {listing(self.classes)}, and needs two.")
            return replace(self, declared_classes=True)
        if not self.is_numeric:
            text = pd.Series(self.values).astype(str)
            refuse_non_detects(y, text, need_numbers=True)
            if looks_numeric(text).all():  # padded with zeros, and so read as text
                return replace(self, values=text.to_numpy(float)).for_model(classifier)
            raise ValueError(
                f"{y} holds {listing(pd.unique(self.values), 3)}, but the model is a regressor. "
                "Use a classifier."
            )
        refuse_rows(np.isinf(self.values), f"{y} is infinite", "Drop those rows.")
        return replace(self, values=self.values.astype(float, copy=False), declared_classes=False)

    def refuse_gaps(self, cure: str) -> None:
        missing = pd.isna(self.values).reshape(len(self.values), -1).any(axis=1)
        cure = in_python(cure, "Leave them out with --drop-missing-target.")
        refuse_rows(missing, f"{arg('y')} is missing", cure)

    def positive_class(self, chosen: Any = None) -> int | None:
        """The position in ``classes`` of the class that is the event, if anything says which."""
        classes = self.classes.tolist()
        if chosen is not None:
            # The command line has only text to name it with.
            named = [
                k
                for k, c in enumerate(classes)
                if c == chosen or str(c) in (str(chosen), f"{chosen}.0")
            ]
            if not named:
                raise ValueError(
                    f"{arg('positive_class', chosen)} is not among the classes {listing(classes)}."
                )
            return named[0]
        if len(classes) != 2:
            return None
        if self.order is not None:
            return int(self.order.index(classes[1]) > self.order.index(classes[0]))
        ones = [k for k, c in enumerate(classes) if c == 1 or str(c).lower() in ("1", "true")]
        return ones[0] if ones else 1 if self.is_numeric else None
