"""A tree as text, and as a graph."""

from __future__ import annotations

import pathlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ._estimators import _Tree

# Okabe and Ito's colours, which the colour-blind can tell apart.
_COLOURS = ["e69f00", "56b4e9", "009e73", "f0e442", "0072b2", "d55e00", "cc79a7", "999999"]


def export_text(
    decision_tree: _Tree,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    max_depth: int = 10,
) -> str:
    """A fitted tree's questions and answers as indented text, with each node's number of training rows."""
    decision_tree._require_fitted()
    features = getattr(decision_tree, "feature_names_in_", []) if feature_names is None else feature_names
    classes = getattr(decision_tree, "classes_", []) if class_names is None else class_names
    return decision_tree._model.outline(max_depth, list(map(str, features)), list(map(str, classes)))


def _quoted(text: object) -> str:
    return '"' + str(text).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def export_graphviz(
    decision_tree: _Tree,
    out_file: Any = None,
    *,
    max_depth: int | None = None,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | bool | None = None,
    label: str = "all",
    filled: bool = False,
    leaves_parallel: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    rounded: bool = False,
    special_characters: bool = False,
    precision: int = 3,
    fontname: str = "helvetica",
) -> str | None:
    """A fitted tree in Graphviz's DOT language, returned or else written to `out_file`, a path or an open file."""
    tree, is_classifier = decision_tree.tree_, hasattr(decision_tree, "classes_") and decision_tree.n_outputs_ == 1
    names = [f"x[{column}]" for column in range(tree.n_features)] if feature_names is None else list(feature_names)
    if len(names) != tree.n_features or label not in ("all", "root", "none"):
        raise ValueError(f"feature_names must name {tree.n_features} columns, and label be 'all', 'root' or 'none'")
    if is_classifier and not isinstance(class_names, bool | None) and len(class_names) < tree.max_n_classes:
        raise ValueError(f"class_names must name {tree.max_n_classes} classes")
    depths, values = tree.compute_node_depths() - 1, tree.value.reshape(tree.node_count, -1)

    def words(node: int) -> str:
        rows, value, facts = tree.n_node_samples[node], values[node], dict[str, object]()
        if is_classifier and not proportion:
            value = value * getattr(tree, "weighted_n_node_samples", tree.n_node_samples)[node]
        if impurity and hasattr(tree, "impurity"):
            facts[decision_tree.get_params()["criterion"]] = round(tree.impurity[node], precision)
        facts["samples"] = f"{rows / tree.n_node_samples[0]:.1%}" if proportion else rows
        if not np.isnan(value).any():
            facts["value"] = np.squeeze(value.round(precision)).tolist()
            if is_classifier and class_names is not None and class_names is not False:
                facts["class"] = f"y[{value.argmax()}]" if class_names is True else class_names[int(value.argmax())]
        lines = [f"node #{node}"] * node_ids
        if tree.feature[node] >= 0:
            sign = "≤" if special_characters else "<="
            lines.append(f"{names[tree.feature[node]]} {sign} {round(tree.threshold[node], precision)}")
        is_labelled = label == "all" or (label == "root" and node == 0)
        return "\n".join(lines + [f"{name} = " * is_labelled + str(fact) for name, fact in facts.items()])

    def colour(node: int) -> str:
        value, low, high = np.nan_to_num(values[node]), np.nanmin(values), np.nanmax(values)
        strength = np.ptp(np.sort(value)[-2:]) if is_classifier else (values[node].mean() - low) / (high - low or 1)
        hue = _COLOURS[int(value.argmax()) % len(_COLOURS) * is_classifier]
        return f', fillcolor="#{hue}{int(255 * np.nan_to_num(strength)):02x}"' if filled else ""

    style, font = ",".join(["filled"] * filled + ["rounded"] * rounded), f"fontname={_quoted(fontname)}"
    lines = [
        "digraph Tree {",
        f'node [shape=box, style="{style}", {font}] ;',
        f"edge [{font}] ;",
        *["rankdir=LR ;"] * rotate,
    ]
    deepest, ends = tree.max_depth if max_depth is None else max_depth, []
    for node in np.flatnonzero(depths <= deepest + 1).tolist():
        is_shown = depths[node] <= deepest
        lines.append(
            f"{node} [label={_quoted(words(node))}{colour(node)}] ;" if is_shown else f'{node} [label="(...)"] ;'
        )
        if is_shown and tree.feature[node] >= 0:
            for child, answer in ((tree.children_left[node], True), (tree.children_right[node], False)):
                lines.append(f"{node} -> {child}" + f' [label="{answer}"]' * (node == 0) + " ;")
        else:
            ends.append(str(node))
    text = "\n".join([*lines, *[f"{{rank=same ; {'; '.join(ends)}}} ;"] * leaves_parallel, "}"])
    if out_file is None:
        return text
    if hasattr(out_file, "write"):
        out_file.write(text)
    else:
        pathlib.Path(out_file).write_text(text, "utf-8")
    return None
