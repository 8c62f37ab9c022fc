# Benchmarks a model that vLLM serves on this machine's GPUs:
#   MODEL=Qwen/Qwen2.5-7B-Instruct docker compose run --rm tales
services:
  vllm:
    image: vllm/vllm-openai:latest
    command: ["${MODEL:?Set MODEL to a Hugging Face model id}", "--enable-prefix-caching"]
    environment:
      - HF_TOKEN
    ipc: host
    volumes:
      - models:/root/.cache/huggingface
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }
    healthcheck:
      test: ["CMD", "python3", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
      interval: 10s
      start_period: 30m

  tales:
    build: .
    init: true
    command: ["run", "zero-shot", "--llm", "${MODEL}", "--api-base", "http://vllm:8000/v1", "--concurrency", "128"]
    depends_on:
      vllm:
        condition: service_healthy
    volumes:
      - cache:/cache
      - logs:/work

volumes:
  cache:
  logs:
  models:
