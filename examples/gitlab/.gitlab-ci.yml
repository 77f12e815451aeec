# Judges each merge request by the target branch's policy.
# The reviewer reads ANTHROPIC_API_KEY. Add it as a masked CI/CD variable, never in this file.
loopctl:
  image: python:3.12
  timeout: 30 minutes
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0" # the diff starts at the merge base
    LOOPCTL_SOURCE: git+https://github.com/OWNER/loopctl@0000000000000000000000000000000000000000
    LOOPCTL_HIDE_ENV: CI_JOB_TOKEN CI_REPOSITORY_URL CI_REGISTRY_PASSWORD CI_DEPENDENCY_PROXY_PASSWORD
  before_script:
    # Install here whatever your checks need. loopctl gets an environment of its own.
    - venv=$(mktemp -d)
    - python3 -I -m venv "$venv"
    - '"$venv/bin/pip" install --quiet "$LOOPCTL_SOURCE"'
  script:
    - base="refs/remotes/origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - git fetch --quiet origin "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:$base"
    - >-
      "$venv/bin/loopctl" check --base "$base" --review
      --output junit=loopctl-junit.xml --output gitlab=loopctl-quality.json
      --output html=loopctl.html
  after_script:
    - 'echo "The evidence: $CI_JOB_URL/artifacts/file/loopctl.html"'
  artifacts:
    when: always
    expose_as: loopctl evidence # a link in the merge request
    paths: [loopctl.html]
    reports:
      junit: loopctl-junit.xml
      codequality: loopctl-quality.json

# GitLab's Code Quality widget shows nothing until the target branch has a report to compare with.
loopctl-baseline:
  image: alpine:3
  timeout: 5 minutes
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - echo '[]' > loopctl-quality.json
  artifacts:
    reports:
      codequality: loopctl-quality.json
