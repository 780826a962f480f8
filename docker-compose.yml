# Envoy, Weir, Redis and a demo upstream:
#   docker compose up --build
#   curl -i -H 'x-api-key: sk_free_demo' http://127.0.0.1:10000/export
services:
  envoy:
    image: &envoy-image envoyproxy/envoy:v1.40.2
    command: [envoy, --config-path, /etc/envoy/envoy.yaml, --file-flush-interval-msec, "1000"]
    volumes:
      - ./envoy/envoy.yaml:/etc/envoy/envoy.yaml:ro
    ports:
      - 127.0.0.1:10000:10000
    depends_on: [weir, upstream]

  weir:
    build: .
    environment:
      WEIR_REDIS: redis://redis:6379
    volumes:
      # The folder, not the file, so that Weir sees an editor's rename.
      - ./rules:/etc/weir/rules:ro
    ports:
      - 127.0.0.1:8080:8080 # /metrics, /json and health
    read_only: true
    depends_on:
      redis: {condition: service_healthy}

  redis:
    image: redis:8-alpine
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 1s
      retries: 30

  upstream:
    image: *envoy-image
    volumes:
      - ./envoy/upstream.yaml:/etc/envoy/envoy.yaml:ro
