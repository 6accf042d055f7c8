"""An encoder of random weights, which needs no download."""

import torch
import transformers

WORDS = ["rock", "jazz", "acid", "hard", "soft", "bebop"]


def write_bert(folder, seed):
    torch.manual_seed(seed)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 16,
    }
    transformers.BertModel(
        transformers.BertConfig(vocab_size=len(tokens), **sizes)
    ).save_pretrained(folder)
    transformers.BertTokenizer({token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
