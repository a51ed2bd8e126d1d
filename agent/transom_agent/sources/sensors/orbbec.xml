<?xml version="1.0" encoding="UTF-8"?>
<!-- Laid over the defaults that are built into the Orbbec SDK. -->
<Config>
    <Log>
        <!-- By default it fills ./Log with up to 300 MB. 5 is off, and 2 is warnings. -->
        <FileLogLevel>5</FileLogLevel>
        <ConsoleLogLevel>2</ConsoleLogLevel>
    </Log>
    <Memory>
        <!-- In MB. The default is 2048, which is more than the service may have. -->
        <MaxFrameBufferSize>200</MaxFrameBufferSize>
        <PipelineFrameQueueSize>2</PipelineFrameQueueSize>
    </Memory>
    <Device>
        <!-- By default it broadcasts for cameras on every network from the moment it starts. -->
        <EnumerateNetDevice>false</EnumerateNetDevice>
    </Device>
</Config>
