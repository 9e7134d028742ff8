"""Registering a bundle as one MLflow model that takes raw rows."""

import json
import tempfile
from pathlib import Path

import mlflow
import pyarrow as pa
from mlflow import MlflowClient, MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from ..bundle.bundle import Bundle
from ..bundle.scoring import predicted_columns
from ..features.recipe import Recipe
from ..models.predictor import Predictions
from ..spec.errors import InputError
from ..spec.home import Home
from . import portable, pyfunc
from .catalog import UNRELEASED, read_catalog
from .labels import as_text
from .store import is_missing, place, registry_uri, tracking_client

VERSIONS_TAG = "mlflow.modelVersions"  # by which a logged model's page knows its versions


def register(
    home: Home,
    run_id: str,
    bundle: Bundle,
    example: pa.Table,
    predictions: Predictions,
    tags: dict[str, str],
) -> int:
    """The number of the run's version, also when repeated. `predictions` are for `example`."""
    client, name = tracking_client(home), bundle.name
    if not read_catalog(home, name).made_by(run_id):
        model_id = _log_model(client, run_id, bundle, example, predictions, tags["algorithm"])
        tags = tags | {"model_id": model_id, "verdict": UNRELEASED}
        _create_version(home, run_id, bundle, tags)
    version = read_catalog(home, name).made_by(run_id)
    assert version
    numbered = bundle.folder.with_name(pyfunc.VERSION_FILE)
    numbered.write_text(str(version.number))
    model_id, link = version.tags["model_id"], {"name": name, "version": version.number}
    client.log_model_artifact(model_id, str(numbered))
    client.set_logged_model_tags(model_id, {VERSIONS_TAG: json.dumps([link])})
    return version.number


def _create_version(home: Home, run_id: str, bundle: Bundle, tags: dict[str, str]) -> None:
    client, name, model_id = tracking_client(home), bundle.name, tags["model_id"]
    try:
        client.get_registered_model(name)
    except MlflowException as error:
        if not is_missing(error):
            raise
        client.create_registered_model(name, None, f"Predicts {as_text(bundle.target.column)}.")
    try:
        client.create_model_version(name, f"models:/{model_id}", run_id, tags, model_id=model_id)
    except MlflowException as error:
        if error.error_code != "INVALID_PARAMETER_VALUE" or registry_uri(home) == home.tracking_uri:
            raise
        raise InputError(
            f"The registry at {place(registry_uri(home))} takes only models whose runs it holds. "
            "Point MLFLOW_TRACKING_URI there too, or unset MLFLOW_REGISTRY_URI."
        ) from None


def _log_model(
    client: MlflowClient,
    run_id: str,
    bundle: Bundle,
    example: pa.Table,
    predictions: Predictions,
    algorithm: str,
) -> str:
    experiment_id = client.get_run(run_id).info.experiment_id
    logged = client.create_logged_model(
        experiment_id, "model", run_id, params={"algorithm": algorithm}
    )
    client.log_outputs(run_id, [mlflow.entities.LoggedModelOutput(logged.model_id, step=0)])
    folder = Path(tempfile.mkdtemp(dir=bundle.folder.parent))
    package, code = str(folder / "model"), portable.code_paths(folder)
    mlflow.pyfunc.save_model(
        package,
        loader_module=Path(code[0]).stem,
        code_paths=code,
        data_path=str(bundle.folder),
        mlflow_model=Model(logged.artifact_location, run_id, model_id=logged.model_id),
        signature=_signature(bundle, predictions),
        input_example=_example(bundle, example.slice(0, 5)).to_pandas(),
        pip_requirements=portable.requirements(),
        uv_project_path=folder,  # or the lock file of the working directory would replace them
    )
    client.log_model_artifacts(logged.model_id, package)
    client.finalize_logged_model(logged.model_id, "READY")
    return logged.model_id


def _given_inputs(recipe: Recipe) -> list[str]:
    return [name for name in recipe.inputs if name not in recipe.event_columns]


def _example(bundle: Bundle, typed: pa.Table) -> pa.Table:
    """Without the users' texts. Each row has one event, at its own time, to show their shape."""
    recipe = bundle.recipe
    rows = typed.select(_given_inputs(recipe))
    for text in recipe.texts:
        phrases = pa.array([" ".join(phrase.text for phrase in text.phrases[:2])] * len(rows))
        rows = rows.set_column(rows.column_names.index(text.column), text.column, phrases)
    for table in recipe.events:
        fields = {name: None for name in table.read if name not in table.on.values()}
        times = typed[str(recipe.time)].cast(pa.string()).to_pylist()
        rows = rows.append_column(table.name, pa.array([fields | {table.time: t}] for t in times))
    return rows


def _signature(bundle: Bundle, predictions: Predictions) -> ModelSignature:
    # MLflow's own types refuse integers for a double and cut 1.7 to 1 for a long, before our
    # reader could see either.
    inputs = [ColSpec(AnyType(), name, required=False) for name in _spellings(bundle)]
    outputs = [
        ColSpec("double" if pa.types.is_floating(values.type) else "string", name)
        for name, values in predicted_columns(bundle.target, predictions).items()
    ]
    return ModelSignature(
        Schema([*inputs]),
        Schema([*outputs, ColSpec("long", "model_version"), ColSpec("string", "warning")]),
        ParamSchema([ParamSpec("explain", "boolean", False)]),
    )


def _spellings(bundle: Bundle) -> list[str]:
    """MLflow drops each column that the signature does not name, so our reader would not see it."""
    recipe, padded = bundle.recipe, bundle.manifest.dataset.padded
    names = _given_inputs(recipe)
    names += [table.name for table in recipe.events]
    names += [padded[name] for name in names if name in padded]
    names += [format.twin for format in recipe.inputs.values() if format.twin]
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    return list(dict.fromkeys(case(name) for case in cases for name in names))
