version: 1
models:
  - name: example/small
    config: models-1.config.json
    replicas: 3
    max_model_len: 4096
