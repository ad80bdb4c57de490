"""Builds a small model of any architecture in transformers, and calls it."""

import inspect
import itertools
import re

import torch
import transformers
from transformers.models.auto import modeling_auto

VOCABULARY, MOST_PARAMETERS = 512, 45_000_000

# The class that stands for an architecture is the first that it has of these.
TASKS = (
    "FOR_IMAGE_TEXT_TO_TEXT_",
    "FOR_SEQ_TO_SEQ_CAUSAL_LM_",
    "FOR_SPEECH_SEQ_2_SEQ_",
    "FOR_MASKED_LM_",
    "FOR_CAUSAL_LM_",
    "FOR_IMAGE_CLASSIFICATION_",
    "FOR_CTC_",
    "",
)
MAPPINGS = {
    name.removeprefix("MODEL_").removesuffix("MAPPING_NAMES"): mapping
    for name, mapping in vars(modeling_auto).items()
    if re.fullmatch("MODEL_.*MAPPING_NAMES", name)
}
MODEL_TYPES = sorted({model_type for mapping in MAPPINGS.values() for model_type in mapping})
CAUSAL_TYPES = sorted(MAPPINGS["FOR_CAUSAL_LM_"])

# Settings by a pattern for their names. 128 is the longest block of any scheme.
DEPTH = (
    r"(?!.*(dense|nextn|shared|mtp|window|feat_extract)).*(num_.*layers?|n_layers?|num_blocks)"
    r"|depth|(en|de)coder_layers"
)
FEW = {
    DEPTH: 2,
    r".*vocab(_size.*)?|n_words": VOCABULARY,
    r"(num|n|moe_num)_(local_|routed_)?experts": 4,
    r"num_experts_per_tok(en)?|moe_(top_?)?k|top_k_experts|experts_per_token|top_k": 2,
    r"n_group|num_expert_group|topk_group|first_k_dense_replace|num_dense_layers": 1,
    r"num_kv_shared_layers|zero_expert_num": 0,
    r"max_position_embeddings|n_positions|max_seq_len": 2048,
}
NARROW = {
    r"(?!.*(ffn|expert|per_layer|mlp)).*hidden_(size|dim)|d_model|n_embd|dim|model_dim|embed_dim"
    r"|emb_dim|embedding_(size|dim)|word_embed_proj_dim|.*lora_rank|lru_width"
    r"|hidden_size_per.*": 128,
    r".*(intermediate|ffn|mlp).*_(size|dim)(_.*)?|ffn_dim|d_ff|dff|n_inner|d_inner|hidden_dim": 256,
    r"(?!linear|mamba|index).*(attention_heads|key_value_heads)|n_heads?|num_heads|num_kv_heads"
    r"|kv_n_heads": 2,
    r"head_dim|d_kv|d_head|kv_channels": 64,
    r"linear_num_.*heads|index_n_heads": 2,
    r"mamba_(n|num)_heads|n_mamba_heads": 4,
    r"mamba_(d_head|head_dim|headdim)": 64,
    r"mamba_d_ssm": 256,
    r"(mamba_)?n_groups": 1,
    r"mamba_d_state|ssm_state_size|state_size|(mamba_)?chunk_size": 16,
}
# Each of these is tried in turn, until the model builds and runs. The first to match a name counts.
SHRINKINGS = (
    FEW | NARROW,
    {r"head_dim|d_kv": None} | FEW | NARROW,
    {r"num_heads": 4} | FEW | NARROW,
    {r"num_(attention|key_value)_heads": 1, r"head_dim": 128} | FEW | NARROW,
    FEW | NARROW | {DEPTH: None},
    FEW | {name: size for name, size in NARROW.items() if size == 256},
    {},
)
# Some configurations have no default for these.
UNSET = r"head_dim|num_key_value_heads|n_routed_experts|num_experts_per_tok|n_group|topk_group"
# What no pattern can guess: settings that must agree, or that give a model each kind of layer.
_HYBRID = {"layer_types": ["linear_attention", "full_attention"], "num_hidden_layers": 2}
_ROPE = {"rope_type": "default", "rope_theta": 1e4}
_INDEXER = {
    "indexer_n_heads": 2,
    "indexer_kv_heads": 1,
    "indexer_head_dim": 64,
    "indexer_budget": 8,
    "indexer_compress_ratio": 4,
}
SPECIAL = {
    "bamba": {"attn_layer_indices": [1]},
    "cohere_compass_text": {"rope_parameters": {"full_attention": _ROPE}},
    "dbrx": {"attn_config": {"rope_theta": 1e4, "clip_qkv": 8.0, "kv_n_heads": 2}},
    "dots1": {"n_shared_experts": 1},
    "falcon_h1": {"mamba_d_head": 64, "mamba_n_heads": 4},
    "dots3_note_text": {"head_dim": 192},
    "esm": {"vocab_size": VOCABULARY, "pad_token_id": 1, "mask_token_id": 2},
    "gemma3n_text": {"intermediate_size": 256},
    "granitemoehybrid": _HYBRID,
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1},
    "kolibri1_1": {"index_layers": None, "kv_source_layers": None},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"]},
    "mimo_v2_flash": {"num_key_value_heads": 1, "head_dim": 192},
    "mistral_large4_text": {"kv_source_layers": None},
    "qwen4_exp_text": _INDEXER,
    "recurrent_gemma": {"block_types": ["recurrent", "attention"]},
    "reformer": {"axial_pos_embds_dim": [64, 64]},
    "xmod": {"default_language": "en_XX"},
    "zamba": {
        "num_hidden_layers": 3,
        "layers_block_type": ["linear_attention", "hybrid", "hybrid"],
        "attention_hidden_size": 256,
        "attention_head_dim": 128,
    },
    "zamba2": {"attention_hidden_size": 256, "attention_head_dim": 128},
}


def classes_of(model_type):
    """Those of all its tasks, with the one that stands for the architecture first."""
    names = [MAPPINGS[task].get(model_type) for task in (*TASKS, *MAPPINGS)]
    names = [name if isinstance(name, str) else name[0] for name in names if name]
    return [getattr(transformers, name) for name in dict.fromkeys(names)]


def _layers_to_keep(settings, depth):
    """One of each kind, where the configuration lists a kind for each."""
    lists = [each for each in settings.values() if isinstance(each, list) and len(each) == depth]
    kinds = [each for each in lists if len(set(map(repr, each))) <= 4]
    firsts = {repr([each[i] for each in kinds]): i for i in reversed(range(depth))}
    return sorted({0, 1, *firsts.values()})


def _size_for(name, shrinking):
    return next((size for pattern, size in shrinking.items() if re.fullmatch(pattern, name)), None)


def _shrunk(config, shrinking):
    """The settings that differ from the configuration's own."""
    settings, changes = config.to_dict(), {}
    for name, value in settings.items():
        if isinstance(part := vars(config).get(name), transformers.PreTrainedConfig):
            changes[name] = value | _shrunk(part, shrinking)
        elif value is None and re.fullmatch(UNSET, name):
            changes[name] = _size_for(name, shrinking)
        elif type(value) is not int:
            continue
        elif re.fullmatch(DEPTH, name) and value > 2 and shrinking.get(DEPTH):
            kept = _layers_to_keep(settings, value)
            changes[name] = len(kept)
            for other, each in settings.items():
                if (
                    isinstance(each, list)
                    and len(each) == value
                    and re.search("layer|type|pattern", other)
                ):
                    changes[other] = [each[i] for i in kept]
        elif re.search(r"_(token_)?(id|index)$", name):
            if value >= VOCABULARY and shrinking:
                changes[name] = VOCABULARY - 1 - value % 101
        elif (size := _size_for(name, shrinking)) is not None:
            changes[name] = min(value, size)
    if "per_layer_config" in settings:
        changes["per_layer_config"] = {}
    return changes | SPECIAL.get(config.model_type, {})


def _inputs(model):
    config, generator = model.config, torch.Generator().manual_seed(0)
    taken = inspect.signature(model.forward).parameters

    def noise(*shape):
        return torch.randn(shape, generator=generator).to(model.dtype)

    tokens = torch.randint(3, 100, (1, 8), generator=generator)
    vision = getattr(config, "vision_config", config)
    side = getattr(vision, "image_size", None) or 64
    sides = [side] * 2 if isinstance(side, int) else side
    makers = {
        "input_ids": lambda: tokens,
        "pixel_values": lambda: noise(1, getattr(vision, "num_channels", 3), *sides),
        "input_values": lambda: noise(1, 4000),
        "input_features": lambda: noise(1, config.num_mel_bins, 2 * config.max_source_positions),
    }
    decoding = {"decoder_input_ids": tokens} if "decoder_input_ids" in taken else {}
    names = [name for name in makers if name in taken]
    for chosen in dict.fromkeys([*((name,) for name in names), tuple(names[:2])]):
        yield lambda chosen=chosen: {name: makers[name]() for name in chosen} | decoding


def output_of(model, inputs):
    torch.manual_seed(0)
    with torch.no_grad():
        result = model(**inputs)
    while not isinstance(result, torch.Tensor):
        values = list(result.values() if isinstance(result, dict) else result)
        result = next(each for each in values if getattr(each, "ndim", 1))
    return result.float()


def _with_plain_weights(model):
    """Gives each matrix values that every scheme holds, under scales that differ by block."""
    layers = [each.weight for each in model.modules() if isinstance(each, torch.nn.Linear)]
    stacks = [
        each for name, each in model.named_parameters() if each.ndim == 3 and "expert" in name
    ]
    for weight in (*layers, *stacks):
        *outer, rows, columns = weight.shape
        by_row = torch.randint(0, 2, (*outer, rows, -(-columns // 128)))
        by_block = torch.randint(3, 6, (*outer, -(-rows // 128), by_row.shape[-1]))
        exponents = by_row + by_block.repeat_interleave(128, -2)[..., :rows, :]
        sizes = (0.5**exponents).repeat_interleave(128, -1)[..., :columns]
        weight.data.copy_(sizes * torch.randint(-1, 2, weight.shape))
    return model.eval()


def build(model_type):
    """A model and inputs that it takes. Raises the first failure if no shrinking gives one."""
    model_class, failures = classes_of(model_type)[0], []
    config_class = transformers.CONFIG_MAPPING[model_type]
    for dtype, shrinking in itertools.product((torch.bfloat16, torch.float32), SHRINKINGS):
        try:
            if dtype is torch.float32 and not re.search("BFloat16|dtype", repr(failures)):
                break
            config = config_class(**_shrunk(config_class(), shrinking))
            with torch.device("meta"):
                count = model_class._from_config(config).num_parameters()
            if count > MOST_PARAMETERS:
                raise MemoryError(f"it still has {count:,} parameters")
            torch.manual_seed(0)
            model = _with_plain_weights(model_class._from_config(config, dtype=dtype))
        except Exception as error:
            failures.append(error)
            continue
        for make_inputs in _inputs(model):
            try:
                if output_of(model, inputs := make_inputs()).isfinite().all():
                    return model, inputs
            except Exception as error:
                failures.append(error)
    raise (failures or [ValueError("it takes no input that we can make")])[0]
