# hll-server on port 6379, and a real Redis on 6380 to compare it with. Both are published on loopback only.
services:
  hll-server:
    build: . # runs as an ordinary user, and has a health check
    # Before you publish the port more widely, remove this line and set HLL_REQUIREPASS.
    command: ["--protected-mode", "no"]
    environment:
      HLL_REQUIREPASS: ${HLL_REQUIREPASS:-}
    ports:
      - "127.0.0.1:6379:6379"
    volumes:
      - data:/data
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  redis:
    image: redis:8
    command: ["redis-server", "--save", "", "--appendonly", "no"]
    ports:
      - "127.0.0.1:6380:6379"
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 10s
      timeout: 3s

volumes:
  data:
