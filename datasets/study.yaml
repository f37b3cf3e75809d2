# polarcore study make out --out study --file datasets/study.yaml
# Every key is optional; docs/study.md has the defaults.

participants: 20
seed: 2013

# Any three: dark and reversal are made as needed, the others are methods or labels that were processed.
versions: [reversal, paper, temporal]
titles: [Darkness reversed, Frame by frame, Temporal]   # for tables and talks; participants never see them

modes: [2d, 3d]
view: left      # the view shown in 2D, and the one whose pixels a crop is in
crop: face      # or frame, or [x, y, width, height]

clips:
  - alice-01    # up to 10 s of the session
  - session: bob-02
    start: 4
    end: 12.5
  - session: bob-02
    start: 1:05
    end: 1:15
    crop: [400, 120, 480, 480]

practice:
  session: alice-01
  start: 30
  end: 35

instructions: |
  You will see short videos of a person wearing glasses, each in three versions: A, B and C.

  Imagine that you are in a video call with this person, and rank the versions by how natural the eyes look.

question: In which version do the eyes look most natural?   # above every trial

consent: >
  Replace this with the text that your ethics board approved. The page records rankings, their timing,
  the size at which the videos were shown and the result of the glasses check, under a participant number.
