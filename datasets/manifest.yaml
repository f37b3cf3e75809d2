# A manifest: many sessions, and values that they share.
#
#   polarcore process manifest.yaml --out results
#
# Paths are relative to this file. Saved as manifest.yaml in a folder of sessions, it is picked up by
# `polarcore process FOLDER` and by `polarcore schedule FOLDER`.

# Any key of a session file but name, left, right, stereo and corrections. A session's own value wins; tags are merged.
defaults:
  calibration: calibration.yaml   # as `polarcore calibrate` writes it
  tags:
    room: lab

# Session files, session folders or folders of sessions. Leave this out to take every session beside this file.
sessions:
  - alice-01
  - bob-01/session.yaml
  - 2027-01-12
