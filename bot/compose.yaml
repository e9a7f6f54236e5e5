# One machine:  docker compose --env-file PATH/pawl.env --file bot/compose.yaml up --build --detach
# Put a reverse proxy with TLS in front of port 8080, and give it only /webhook. See docs/server.md.
name: pawl

services:
  pawl:
    build:
      context: ..
      dockerfile: bot/Dockerfile
    environment:
      PAWL_APP_ID: ${PAWL_APP_ID:?set it to the ID of the App}
      PAWL_WEBHOOK_SECRET: ${PAWL_WEBHOOK_SECRET:?set it to the webhook secret of the App}
      PAWL_PRIVATE_KEY_FILE: /run/secrets/private-key
      # Empty means the default.
      PAWL_GITHUB_API_URL: ${PAWL_GITHUB_API_URL:-}
      PAWL_DATABASE_URL: ${PAWL_DATABASE_URL:-}
      PAWL_RECORD_KEY: ${PAWL_RECORD_KEY:-}
      PAWL_DOCS_URL: ${PAWL_DOCS_URL:-}
      PAWL_CONCURRENCY: ${PAWL_CONCURRENCY:-}
      PAWL_WORKERS: ${PAWL_WORKERS:-}
      PAWL_ANALYSIS_SECONDS: ${PAWL_ANALYSIS_SECONDS:-}
      PAWL_ANALYSIS_MEMORY_MB: ${PAWL_ANALYSIS_MEMORY_MB:-}
      PAWL_DISK_MB: ${PAWL_DISK_MB:-}
      PAWL_POSTS_PER_MINUTE: ${PAWL_POSTS_PER_MINUTE:-}
      PAWL_SWEEP_SECONDS: ${PAWL_SWEEP_SECONDS:-}
      PAWL_RETRY_SECONDS: ${PAWL_RETRY_SECONDS:-}
      PAWL_DRAIN_SECONDS: ${PAWL_DRAIN_SECONDS:-}
      PAWL_TAKEOVER_SECONDS: ${PAWL_TAKEOVER_SECONDS:-}
      PAWL_LOG_FORMAT: ${PAWL_LOG_FORMAT:-}
    secrets: [private-key]
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["data:/data"]
    tmpfs: [/tmp]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 35s # PAWL_DRAIN_SECONDS and ten more

secrets:
  private-key:
    # Compose keeps the file's owner and mode, so user 10001 must be able to read it.
    file: ${PAWL_PRIVATE_KEY_FILE:?set it to the absolute path of the private key}

volumes:
  data:
