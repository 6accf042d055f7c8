"""The only code that overrides the reranker. Each rule's module opens with what it promises."""
