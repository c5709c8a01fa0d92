from typing import Annotated

from typer import Option

from medcls.cli.options import Device, ModelFolder, Precision


def command(
    model: ModelFolder,
    host: Annotated[
        str, Option("--host", metavar="ADDRESS", help="0.0.0.0 opens it to other machines.")
    ] = "127.0.0.1",
    port: Annotated[int, Option("--port", min=0, max=65535, help="0 takes any free port.")] = 8000,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Label texts over HTTP, with a page to try the model on."""
    from medcls.families.saved import load_model
    from medcls.serve import Limits, serve

    serve(lambda: load_model(model, device, precision), model.resolve().name, host, port, Limits())
