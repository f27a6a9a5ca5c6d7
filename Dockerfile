# A team server. This file has never been built or run. Mount the config at /etc/mayi/mayi.toml, and a volume at
# /var/lib/mayi. mayi listens beyond loopback only once there is a key, so first run the image with `keys create NAME`.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package mayi-cli

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --home-dir /var/lib/mayi mayi \
    && install -d -o mayi -g mayi -m 700 /var/lib/mayi
COPY --from=build /source/target/release/mayi /usr/local/bin/mayi
USER mayi
ENV MAYI_HOME=/var/lib/mayi MAYI_LOG_FORMAT=json
VOLUME /var/lib/mayi
EXPOSE 8080
# tini collects the processes that servers leave behind.
ENTRYPOINT ["tini", "--", "mayi"]
CMD ["serve", "--listen", "0.0.0.0:8080", "--config", "/etc/mayi/mayi.toml"]
