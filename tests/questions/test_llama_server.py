"""The protocol, against llama.cpp's server.

The model has random weights, so only the server's reading of our schema keeps its reply in shape.
"""

import numpy as np
import pytest

import sluice
from project.services.programs import ServiceError, find
from project.services.servers import Server, answers, free_port
from tests.fixtures.servers import missing

WIDTH = 64


class LlamaServer(Server):
    def __init__(self):
        self.program = find("llama-server", package="llama.cpp")
        super().__init__()
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def command(self):
        model = write_model(self.folder / "model.gguf")
        address = ["--host", "127.0.0.1", "--port", str(self.port)]
        return [self.program, "--model", model, *address, "--ctx-size", "8192", "--threads", "1"]

    def ready(self):
        return answers(self.port, "/health")


def write_model(path):
    """One layer, with a token for each byte."""
    import gguf

    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(1)
    writer.add_context_length(8192)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_scores([0.0] * len(tokens))
    writer.add_token_types([2, 3, 3] + [6] * 256)
    writer.add_chat_template(
        "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant: "
    )
    random = np.random.default_rng(0)
    for name in ("token_embd", "output"):
        writer.add_tensor(
            f"{name}.weight", random.normal(0, 0.01, (len(tokens), WIDTH)).astype("f")
        )
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(WIDTH, "f"))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        writer.add_tensor(f"blk.0.{name}.weight", np.zeros((WIDTH, WIDTH), "f"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.fixture
def llama(sluice_settings):
    try:
        server = LlamaServer()
    except ServiceError as error:
        missing(str(error))
    # It opens every object that it may, writes a digit as the value, and then closes all.
    likes = {"}": 50, "{": 40, "]": 30, "7": 20, "y": 15, '"': 10, ",": 8, ":": 8, "[": 8}
    bias = {str(3 + ord(mark)): liking for mark, liking in likes.items()}
    parameters = {"temperature": 0, "max_tokens": 500, "logit_bias": bias}
    options = {"model": "any", "base_url": server.url, "timeout": 300, "parameters": parameters}
    with server:
        sluice_settings(FILTER_MODEL={"BACKEND": "openai", "OPTIONS": options})
        yield


@pytest.mark.slow
def test_the_server_holds_its_model_to_the_schema(tenant, source, llama):
    for year in (1, 2021):
        sluice.submit(
            tenant,
            source,
            name=str(year),
            text=f"Brakes {year}",
            metadata={"year": year},
            inline=True,
        )
    keys = [{"key": "year", "op": ">"}]
    found = sluice.search(tenant, "brakes after 2020", filter_mode="semi_auto", keys=keys)
    assert found.filter == {"key": "year", "op": ">", "value": 7}
    assert [result.document.name for result in found.results] == ["2021"]

    found = sluice.search(tenant, "brakes after 2020", filter_mode="auto")
    assert found.filter["key"] == "year"
