FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/draftgate ./cmd/draftgate && mkdir -m 700 /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/draftgate /draftgate
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV DRAFTGATE_ADDR=0.0.0.0:8787 DRAFTGATE_DATA=/data
VOLUME /data
EXPOSE 8787
ENTRYPOINT ["/draftgate"]
CMD ["serve"]
