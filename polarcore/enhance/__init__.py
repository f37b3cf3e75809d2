"""From tracked stereo footage to finished pictures: measuring the rig, running a method, painting the lenses."""
