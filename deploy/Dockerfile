# From the top of a clone: docker build -f deploy/Dockerfile -t tailrace .

# DuckDB is linked by cgo against glibc and libstdc++, so both stages are of one Debian release.
FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=unreleased
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=1 make build VERSION="$VERSION"

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libstdc++6 \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 tailrace \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/tailrace --shell /usr/sbin/nologin tailrace \
    && install -d -m 0750 -o tailrace -g tailrace /var/lib/tailrace
COPY LICENSE /usr/share/doc/tailrace/LICENSE
COPY --from=build /src/bin/tailrace /usr/local/bin/tailrace

# A number, since Kubernetes cannot tell from a name that it is not root.
USER 10001:10001
WORKDIR /var/lib/tailrace
EXPOSE 8083
ENTRYPOINT ["tailrace"]
CMD ["connect"]
