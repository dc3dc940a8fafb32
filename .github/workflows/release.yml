# It needs the variables REGISTRY (a host and a path) and REGISTRY_USER, and the secret REGISTRY_PASSWORD.
name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
permissions:
  contents: read
jobs:
  check:
    uses: ./.github/workflows/ci.yml
  publish:
    needs: check
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
    env:
      VERSION: ${{ github.ref_name }}
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
    - uses: actions/checkout@v5
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
    - uses: azure/setup-helm@v4
      with:
        version: v4.2.0
    - name: Log in to the registry
      env:
        USER_NAME: ${{ vars.REGISTRY_USER }}
        PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
      run: |
        : "${REGISTRY:?set the variable REGISTRY of this repository}"
        podman login --username "$USER_NAME" --password-stdin "${REGISTRY%%/*}" <<< "$PASSWORD"
        helm registry login --username "$USER_NAME" --password-stdin "${REGISTRY%%/*}" <<< "$PASSWORD"
    - run: make publish
    - name: Publish the archives
      env:
        GH_TOKEN: ${{ github.token }}
      run: gh release create "$VERSION" dist/* --verify-tag --generate-notes
