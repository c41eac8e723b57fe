FROM golang:1.26 AS build
# In mainland China, give a mirror with --build-arg GOPROXY=URL.
ARG GOPROXY
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /weft ./cmd/weft && mkdir /data

# It has CA certificates and no Python: for that tool, start from python:3-slim.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /weft /usr/local/bin/weft
# Without WEFT_DB the threads are here. A new volume takes this folder's owner.
COPY --from=build --chown=65532:65532 /data /data
VOLUME /data
# Mount weft.yaml here.
WORKDIR /home/nonroot
ENV WEFT_ADDR=0.0.0.0:8123 XDG_DATA_HOME=/data
EXPOSE 8123
ENTRYPOINT ["/usr/local/bin/weft"]
CMD ["serve"]
