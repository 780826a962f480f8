FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# `make image` passes the version, since the build does not see .git.
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.stampedVersion=$VERSION" -o /weir ./cmd/weir
RUN mkdir /links && ln -s /usr/local/bin/weir /links/ratelimit

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /weir /usr/local/bin/weir
# Under this name, Weir takes the place of envoyproxy/ratelimit.
COPY --from=build /links/ /bin/
# The image holds no rules, since the example's whitelisted key is public.
# Mount yours at /etc/weir/rules. The admin listener stays on loopback.
ENV WEIR_DEFAULT_RULES=/etc/weir/rules WEIR_DEFAULT_GRPC=:8081 WEIR_DEFAULT_HTTP=:8080
EXPOSE 8080 8081
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/weir"]
CMD ["serve"]
