"""What a version's columns and outcome are called in sentences."""

from .bundle import Bundle


def label_of(bundle: Bundle, column: str) -> str:
    """The user's own label, or else the column's name."""
    columns = (bundle.manifest.config.model_extra or {}).get("columns", {})
    return str(columns.get(column, {}).get("label") or column)


def chance_of(bundle: Bundle, outcome: str) -> str:
    return f"the chance that {label_of(bundle, bundle.target.column)} is {outcome}"
