"""Runs in .venv-clients: makes the calls on standard input with tritonclient and with kserve.

A call is {"model", "version"?, "inputs": {name: [dtype, values]}, "outputs"?, "binary"?,
"compression"?}. Only tritonclient can compress.
"""

import asyncio
import json
import sys

import httpx
import kserve
import numpy as np
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype


def inputs_of(call, new_input):
    tensors = []
    for name, (dtype, values) in call["inputs"].items():
        array = np.array(values, dtype)
        tensors.append(new_input(name, list(array.shape), np_to_triton_dtype(array.dtype)))
        options = {"binary_data": call["binary"]} if "binary" in call else {}
        tensors[-1].set_data_from_numpy(array, **options)
    return tensors


def ask_triton(client, call):
    options = {"model_version": call["version"]} if "version" in call else {}
    if "compression" in call:
        options["request_compression_algorithm"] = call["compression"]
    if "outputs" in call:
        options["outputs"] = [triton.InferRequestedOutput(name) for name in call["outputs"]]
    try:
        result = client.infer(call["model"], inputs_of(call, triton.InferInput), **options)
    except InferenceServerException as error:
        return {"status": int(error.status()), "error": error.message()}
    reply = result.get_response()
    outputs = {o["name"]: result.as_numpy(o["name"]).tolist() for o in reply["outputs"]}
    return {"version": reply["model_version"], "outputs": outputs}


async def ask_kserve(client, url, call):
    # This client has no argument for a version, and puts the model's name into the path as it is.
    path = call["model"] + (f"/versions/{call['version']}" if "version" in call else "")
    request = kserve.InferRequest(
        call["model"],
        inputs_of(call, kserve.InferInput),
        parameters={"binary_data_output": True} if call.get("binary") else None,
        request_outputs=[
            kserve.protocol.infer_type.RequestedOutput(name) for name in call.get("outputs", ())
        ],
    )
    try:
        reply = await client.infer(url, request, model_name=path)
    except httpx.HTTPStatusError as error:
        return {"status": error.response.status_code, "error": str(error)}
    outputs = {output.name: output.as_numpy().tolist() for output in reply.outputs}
    return {"outputs": outputs}


def with_triton(url, model, calls):
    with triton.InferenceServerClient(url.removeprefix("http://")) as client:
        return {
            "health": [client.is_server_live(), client.is_server_ready()],
            "ready": [client.is_model_ready(model), client.is_model_ready("absent")],
            "server": client.get_server_metadata(),
            "model": client.get_model_metadata(model, "1"),
        } | {name: ask_triton(client, call) for name, call in calls.items()}


async def with_kserve(url, model, calls):
    async with kserve.InferenceRESTClient(kserve.RESTConfig(protocol="v2")) as client:
        return {
            "health": [await client.is_server_live(url), await client.is_server_ready(url)],
            "ready": [await client.is_model_ready(url, name) for name in (model, "absent")],
        } | {name: await ask_kserve(client, url, call) for name, call in calls.items()}


if __name__ == "__main__":
    job = json.load(sys.stdin)
    answers = {"triton": with_triton(**job), "kserve": asyncio.run(with_kserve(**job))}
    json.dump(answers, sys.stdout, default=bytes.decode)
