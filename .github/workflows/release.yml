name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+", "v[0-9]+.[0-9]+.[0-9]+-*"]

permissions: {}

env:
  VERSION: ${{ github.ref_name }}
  REGISTRY: ${{ vars.IMAGE_REGISTRY }}

jobs:
  ci:
    permissions:
      contents: read
    uses: ./.github/workflows/ci.yml

  archives:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          cache: false # a release takes nothing from other runs
      - run: deploy/release.sh "$VERSION"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  image:
    needs: [ci, archives]
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        run: |
          docker build --tag moltenhub --build-arg VERSION \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" \
            --label "org.opencontainers.image.version=$VERSION" .
          test "$(docker run --rm moltenhub --version)" = "$VERSION"
      - name: Push
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          image=$REGISTRY/${GITHUB_REPOSITORY,,}:$VERSION-$ARCH
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker tag moltenhub "$image"
          docker push "$image"

  # This job can write the most, and runs none of the repository's code.
  publish:
    needs: [archives, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      PRERELEASE: ${{ contains(github.ref_name, '-') }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: dist
          path: dist
      - name: Join the images
        run: |
          image=$REGISTRY/${GITHUB_REPOSITORY,,}
          tags=(--tag "$image:$VERSION")
          [ "$PRERELEASE" = true ] || tags+=(--tag "$image:latest")
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create "${tags[@]}" "$image:$VERSION-amd64" "$image:$VERSION-arm64"
      - name: Create the release
        run: gh release create "$VERSION" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes --prerelease="$PRERELEASE"
