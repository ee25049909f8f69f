"""scikit-learn's tags, which describe an estimator. Asking the package's own for them imports scikit-learn."""

import copy
from typing import Any, cast


def foreign_tags(estimator: Any) -> Any:
    """An estimator's tags if code outside the package has a say in them, else None."""
    if isinstance(estimator, type):
        raise TypeError(f"Expected an estimator, not a class: write {estimator.__name__}()")
    authors = [kind.__module__ for kind in type(estimator).__mro__ if "__sklearn_tags__" in vars(kind)]
    are_ours = authors and all(module.startswith("schuss.") for module in authors)
    return None if are_ours or not hasattr(estimator, "__sklearn_tags__") else estimator.__sklearn_tags__()


def kind_of(estimator: Any) -> str | None:
    """What an estimator of any library says that it is, such as "classifier"."""
    tags = foreign_tags(estimator)
    return cast("str | None", getattr(estimator, "_estimator_type", None) if tags is None else tags.estimator_type)


def tags_of_kind(estimator: Any, tags: Any = None) -> Any:
    """New tags, or these, with what follows from an estimator's mixins filled in."""
    from sklearn import utils

    tags = tags or utils.Tags(estimator_type=None, target_tags=utils.TargetTags(required=False))
    tags.estimator_type = kind = tags.estimator_type or getattr(estimator, "_estimator_type", None)
    tags.target_tags.required |= kind in ("classifier", "regressor")
    if kind == "classifier":
        tags.classifier_tags = tags.classifier_tags or utils.ClassifierTags()
    if kind == "regressor":
        tags.regressor_tags = tags.regressor_tags or utils.RegressorTags()
    if hasattr(estimator, "_is_transformer"):
        tags.transformer_tags = tags.transformer_tags or utils.TransformerTags()
    return tags


class KindTags:
    """Makes a mixin count also in front of scikit-learn's `BaseEstimator`."""

    def __sklearn_tags__(self) -> Any:
        inherited = getattr(super(), "__sklearn_tags__", None)
        return tags_of_kind(self, inherited() if inherited else None)


def input_tags(estimator: Any) -> Any:
    """The description of the input that an estimator takes."""
    from sklearn.utils import InputTags

    return estimator.__sklearn_tags__().input_tags if hasattr(estimator, "__sklearn_tags__") else InputTags()


def with_answers_of(estimator: Any, tags: Any) -> Any:
    """These tags, with an inner estimator's description of its targets and answers."""
    if hasattr(estimator, "__sklearn_tags__"):
        inner = copy.deepcopy(estimator.__sklearn_tags__())
        for name in ("target_tags", "classifier_tags", "regressor_tags", "transformer_tags"):
            setattr(tags, name, getattr(inner, name))
    return tags
