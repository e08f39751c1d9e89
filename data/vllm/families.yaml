# Model families, by the model_type of config.json. Any other family is "cannot tell".
# Each is a decoder with two norms, attention and a gated MLP in a layer. Its traits say what differs:
#
#   qkv_bias      the query, key and value projections always have a bias
#   qk_norm       queries and keys have a norm of one head's size
#   post_norms    four norms in a layer
#   sinks         one learned value for each attention head
#   latent        multi-head latent attention
#   experts       a mixture of experts
#   expert_width  the experts are moe_intermediate_size wide, not intermediate_size
#   router_bias   one more value for each expert
#   expert_bias   the experts' projections have a bias
#   fixed_length  rope_scaling does not stretch max_position_embeddings
#   siglip        a SigLIP vision tower
#   qwen_vision   the vision tower of Qwen3-VL
#
# `defaults` stand in for keys that published files leave to the Transformers library.
llama: {}
mistral: {}
phi3: {}
mixtral:
  traits: [experts]
qwen2:
  traits: [qkv_bias]
qwen3:
  traits: [qk_norm]
  defaults: {head_dim: 128}
qwen3_moe:
  traits: [qk_norm, experts, expert_width]
qwen3_vl:
  traits: [qk_norm, qwen_vision]
  defaults: {head_dim: 128}
deepseek_v2:
  traits: [latent, experts, expert_width]
deepseek_v3:
  traits: [latent, experts, expert_width, router_bias]
gpt_oss:
  traits: [sinks, experts, router_bias, expert_bias]
  defaults: {attention_bias: 1, head_dim: 64}
gemma2:
  traits: [post_norms]
  defaults: {head_dim: 256, tie_word_embeddings: 1}
gemma3:
  traits: [post_norms, qk_norm, fixed_length, siglip]
  defaults: {vocab_size: 262208, max_position_embeddings: 131072, num_attention_heads: 8, num_key_value_heads: 4,
             head_dim: 256, tie_word_embeddings: 1}
gemma3_text:
  traits: [post_norms, qk_norm, fixed_length]
  defaults: {vocab_size: 262208, max_position_embeddings: 131072, num_attention_heads: 8, num_key_value_heads: 4,
             head_dim: 256, tie_word_embeddings: 1}
