# From the repository's root: docker build -f deploy/Dockerfile -t wick .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /out/infer ./cmd/infer \
    && mkdir /out/cache

# Not "static" or "scratch": the binary asks for the C library's loader, with which it looks for a GPU's driver.
FROM gcr.io/distroless/base-debian12:nonroot
COPY --from=build /out/infer /usr/local/bin/infer
COPY LICENSE licenses/ /usr/share/doc/wick/
COPY --from=build --chown=65532:65532 /out/cache /cache
# The GPU's driver keeps the kernels that it compiles under CUDA_CACHE_PATH.
ENV HF_HOME=/cache CUDA_CACHE_PATH=/cache/cuda
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/infer"]
CMD ["serve", "--addr", ":8080"]
