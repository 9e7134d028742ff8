"""Registering a bundle as one MLflow model that takes raw rows."""

import json
from importlib.metadata import distribution
from typing import TYPE_CHECKING

import pyarrow as pa

from ..bundle.bundle import Bundle
from ..bundle.scoring import predicted_columns
from ..models.predictor import Predictions
from ..spec.home import Home
from . import pyfunc
from .store import is_missing, tracking_client

if TYPE_CHECKING:
    from mlflow.models import ModelSignature


def register(
    home: Home,
    run_id: str,
    bundle: Bundle,
    example: pa.Table,
    predictions: Predictions,
    tags: dict[str, str],
) -> int:
    """The new version's number. `predictions` are those for `example`."""
    import mlflow
    from mlflow.models import Model

    client, name = tracking_client(home), bundle.manifest.config.name
    experiment_id = client.get_run(run_id).info.experiment_id
    logged = client.create_logged_model(experiment_id, name="model", source_run_id=run_id)
    client.log_outputs(run_id, [mlflow.entities.LoggedModelOutput(logged.model_id, step=0)])
    package = bundle.folder.with_name("model")
    mlflow.pyfunc.save_model(
        str(package),
        loader_module=pyfunc.__name__,
        data_path=str(bundle.folder),
        mlflow_model=Model(logged.artifact_location, run_id, model_id=logged.model_id),
        signature=_signature(bundle, predictions),
        input_example=example.select(list(bundle.recipe.inputs)).slice(0, 5).to_pandas(),
        pip_requirements=[_our_requirement()],
    )
    client.log_model_artifacts(logged.model_id, str(package))
    client.finalize_logged_model(logged.model_id, "READY")
    try:
        client.get_registered_model(name)
    except Exception as error:
        if not is_missing(error):
            raise
        client.create_registered_model(name, description=f"Predicts {bundle.target.column}.")
    number = client.create_model_version(
        name,
        f"models:/{logged.model_id}",
        run_id,
        tags={**tags, "model_id": logged.model_id},
        model_id=logged.model_id,
    ).version
    (package / pyfunc.VERSION_FILE).write_text(str(number))
    client.log_model_artifact(logged.model_id, str(package / pyfunc.VERSION_FILE))
    return int(number)


def _our_requirement() -> str:
    """Where this copy was installed from: on a public index, the bare name may be another's."""
    ours = distribution("stratafit")
    origin = json.loads(ours.read_text("direct_url.json") or "{}")
    if checkout := origin.get("vcs_info"):
        return f"stratafit @ {checkout['vcs']}+{origin['url']}@{checkout['commit_id']}"
    return f"stratafit @ {origin['url']}" if origin else f"stratafit=={ours.version}"


def _signature(bundle: Bundle, predictions: Predictions) -> "ModelSignature":
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
    from mlflow.types.schema import AnyType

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
