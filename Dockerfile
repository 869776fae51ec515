FROM --platform=$BUILDPLATFORM golang:1.26 AS build
# Lets go.mod ask for a later patch release than a cached image has.
ENV GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -tags timetzdata -ldflags "-s -w -X main.version=$VERSION" -o /image/bin/backroom ./cmd/backroom \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && install -D -m 644 LICENSE /image/usr/share/doc/backroom/LICENSE \
 && install -d -m 1777 /image/tmp \
 && install -d -m 700 -o 65532 -g 65532 /image/var/lib/backroom

FROM scratch
COPY --from=build /image/ /
USER 65532:65532
# The empty DATABASE_URL is an error until it is replaced, so a container never
# keeps its data in a built-in database.
ENV PATH=/bin \
    DATABASE_URL="" \
    BACKROOM_LISTEN=0.0.0.0:8080 \
    BACKROOM_DATA_DIR=/var/lib/backroom \
    BACKROOM_LOG_FORMAT=json
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["backroom", "healthcheck"]
ENTRYPOINT ["backroom"]
CMD ["serve"]
