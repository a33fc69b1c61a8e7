# For .github/workflows/, in a repository that holds gpu/aicr.yaml and its bundle, gpu/bundle/.
# Set the repository's variable AICR_COMPILE to what pip should install: a wheel, or a Git URL with a commit.
name: acceptance bundle
on:
  pull_request:
    paths: [gpu/**]
permissions:
  contents: read
  pull-requests: write
jobs:
  review:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0, persist-credentials: false}
      - name: Install
        env: {SOURCE: "${{ vars.AICR_COMPILE }}"}
        run: pipx install "$SOURCE"
      - name: The bundle is what its inputs give
        run: aicr-compile build --config gpu/aicr.yaml --check
      - name: Say what changed
        # A fork's token cannot comment.
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          NUMBER: ${{ github.event.pull_request.number }}
          GH_TOKEN: ${{ github.token }}
        run: |
          git cat-file -e "$BASE:gpu/bundle/bundle.json" 2>/dev/null || exit 0  # the first bundle
          old=$(mktemp -d)
          git archive "$BASE" gpu/bundle | tar -x -C "$old"
          aicr-compile diff "$old/gpu/bundle" gpu/bundle --format markdown >"$old/comment.md" || [ $? = 1 ]
          gh pr comment "$NUMBER" --body-file "$old/comment.md"
