# yaml-language-server: $schema=../../docs/session.schema.json
# A stereo camera that writes both views into one picture, with one shutter.
name: take-02
stereo: both.mp4
layout: side-by-side      # or top-bottom
offset: 0
