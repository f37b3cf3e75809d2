# yaml-language-server: $schema=../../docs/session.schema.json
# Save as session.yaml beside the footage. Only the footage is required; docs/sessions.md has every key.
name: take-01
left: left.mp4
right: right.mp4
start: 2                  # seconds into the left view
end: "1:30"
tags: {skin: dark, reflection: strong, light: office}
calibration:              # or the path of a file from `polarcore calibrate`. These numbers only show the form
  t_g: [[0.40, 0.00, 0.00], [0.00, 0.40, 0.00], [0.00, 0.00, 0.36]]
  t_b: [[0.65, 0.00, 0.00], [0.00, 0.65, 0.00], [0.00, 0.00, 0.60]]
