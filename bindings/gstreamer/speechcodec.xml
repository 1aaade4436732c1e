<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="audio/x-speechcodec">
    <comment>speechcodec audio</comment>
    <sub-class-of type="audio/ogg"/>
    <magic priority="80">
      <match type="string" value="OggS" offset="0">
        <match type="string" value="SPCH" offset="28"/>
      </match>
    </magic>
    <glob pattern="*.spch"/>
  </mime-type>
</mime-info>
