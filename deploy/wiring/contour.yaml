# Contour asks the release "weir" in the namespace "weir". Add this to
# contour.yaml in Contour's ConfigMap, and restart Contour:
#
#   rateLimitService:
#     extensionService: weir/weir
#     domain: api
#     failOpen: true
#
# Leave enableXRateLimitHeaders off, since Weir sends those headers.
apiVersion: projectcontour.io/v1alpha1
kind: ExtensionService
metadata:
  name: weir
  namespace: weir # must be the Service's
spec:
  protocol: h2c
  services:
    - {name: weir, port: 8081}
  timeoutPolicy: {response: 250ms}
---
# Your own HTTPProxy, with the descriptors of rules/api.yaml.
apiVersion: projectcontour.io/v1
kind: HTTPProxy
metadata:
  name: api
  namespace: default
spec:
  virtualhost:
    fqdn: api.example.com
    rateLimitPolicy:
      global:
        descriptors:
          - entries:
              - requestHeader: {headerName: x-api-key, descriptorKey: api_key}
              - requestHeader: {headerName: ":path", descriptorKey: endpoint}
          # Contour names this entry header_match, so in the rules write
          # {key: header_match, value: anonymous} in place of {key: anonymous}.
          - entries:
              - requestHeaderValueMatch:
                  headers: [{name: x-api-key, notpresent: true}]
                  expectMatch: true
                  value: anonymous
              - remoteAddress: {}
          - entries:
              - remoteAddress: {}
  routes:
    - services:
        - {name: api, port: 80}
