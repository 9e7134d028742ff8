"""Registering a bundle as one MLflow model that takes raw rows."""

import json
import tempfile
from importlib.metadata import distribution

import mlflow
import pyarrow as pa
from mlflow import MlflowClient
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from ..bundle.bundle import Bundle
from ..bundle.scoring import predicted_columns
from ..models.predictor import Predictions
from ..spec.home import Home
from . import pyfunc
from .catalog import read_catalog
from .store import is_missing, tracking_client

UNRELEASED = "unreleased"  # the tag `verdict`, until the run has acted on it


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
        model_id = _log_model(client, run_id, bundle, example, predictions)
        try:
            client.get_registered_model(name)
        except Exception as error:
            if not is_missing(error):
                raise
            client.create_registered_model(name, description=f"Predicts {bundle.target.column}.")
        tags = tags | {"model_id": model_id, "verdict": UNRELEASED}
        client.create_model_version(name, f"models:/{model_id}", run_id, tags, model_id=model_id)
    version = read_catalog(home, name).made_by(run_id)
    assert version
    numbered = bundle.folder.with_name(pyfunc.VERSION_FILE)
    numbered.write_text(str(version.number))
    client.log_model_artifact(version.tags["model_id"], str(numbered))
    return version.number


def _log_model(
    client: MlflowClient, run_id: str, bundle: Bundle, example: pa.Table, predictions: Predictions
) -> str:
    experiment_id = client.get_run(run_id).info.experiment_id
    logged = client.create_logged_model(experiment_id, name="model", source_run_id=run_id)
    client.log_outputs(run_id, [mlflow.entities.LoggedModelOutput(logged.model_id, step=0)])
    package = tempfile.mkdtemp(dir=bundle.folder.parent)
    mlflow.pyfunc.save_model(
        package,
        loader_module=pyfunc.__name__,
        data_path=str(bundle.folder),
        mlflow_model=Model(logged.artifact_location, run_id, model_id=logged.model_id),
        signature=_signature(bundle, predictions),
        input_example=example.select(list(bundle.recipe.inputs)).slice(0, 5).to_pandas(),
        pip_requirements=[_our_requirement()],
    )
    client.log_model_artifacts(logged.model_id, package)
    client.finalize_logged_model(logged.model_id, "READY")
    return logged.model_id


def _our_requirement() -> str:
    """Where this copy was installed from: on a public index, the bare name may be another's."""
    ours = distribution("stratafit")
    origin = json.loads(ours.read_text("direct_url.json") or "{}")
    if checkout := origin.get("vcs_info"):
        return f"stratafit @ {checkout['vcs']}+{origin['url']}@{checkout['commit_id']}"
    return f"stratafit @ {origin['url']}" if origin else f"stratafit=={ours.version}"


def _signature(bundle: Bundle, predictions: Predictions) -> ModelSignature:
    # MLflow's own types refuse integers for a double and cut 1.7 to 1 for a long, before our
    # reader could see either.
    padded = bundle.manifest.dataset.padded
    inputs = [ColSpec(AnyType(), name, name not in padded) for name in bundle.recipe.inputs]
    # MLflow drops the columns that it does not know, and pandas keeps a header as it is written.
    inputs += [ColSpec(AnyType(), padded[n], False) for n in bundle.recipe.inputs if n in padded]
    outputs = [
        ColSpec("double" if pa.types.is_floating(values.type) else "string", name)
        for name, values in predicted_columns(bundle.target, predictions).items()
    ]
    return ModelSignature(
        Schema([*inputs]),
        Schema([*outputs, ColSpec("long", "model_version"), ColSpec("string", "warning")]),
        ParamSchema([ParamSpec("explain", "boolean", False)]),
    )
