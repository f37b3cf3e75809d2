# yaml-language-server: $schema=../../docs/session.schema.json
# One image a frame. Folders have no timestamps, so they need a rate.
name: take-03
left: camera 1
right: camera 2
fps: 30
