# Untested: no container engine was at hand. From the root of the repository:
#   docker build -f packaging/Dockerfile -t geoingest .
#   docker run --rm -u "$(id -u)" -v "$PWD:/data" geoingest put --converter weather.conf examples/weather.csv
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked && strip target/release/geoingest

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
    && useradd --system --home-dir /data --create-home geoingest
COPY --from=build /source/target/release/geoingest /usr/local/bin/
USER geoingest
WORKDIR /data
ENTRYPOINT ["geoingest"]
